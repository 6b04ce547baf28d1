/* The release that these headers are of, for C and C++. Every other header includes this one. */
#ifndef HOOKCHECK_VERSION_H
#define HOOKCHECK_VERSION_H

#define HOOKCHECK_VERSION 300 /* 10000 * major + 100 * minor + patch */
#define HOOKCHECK_VERSION_STRING "0.3.0"
#define HOOKCHECK_DETAIL_RELEASE v0_3_0

#endif
