// A library of the program's that can make a window, by the name that MAKE_WINDOW gives.
extern "C" int MAKE_WINDOW();

extern "C" int make_window() { return MAKE_WINDOW() + 1; }
