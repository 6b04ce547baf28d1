// lost-runpath: a library is not found, since a wrapper of `dlopen` hides who asked for it.
#pragma once

#include "cures.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline void find_lost_runpaths(const snapshot& process, findings& out) {
  const failed_open& failure = process.failed_open;
  if (failure.wrapper == nullptr) return;
  draft lost{out, severity::error};
  lost.layer(failure.wrapper);
  lost.proof("{} is in {}, a folder that {} names for its own libraries",
             {failure.file, failure.folder, failure.opener->name});
  lost.proof("{} opens libraries on its behalf, so that folder is not searched",
             {failure.wrapper->path});
  lost.offer(
      command(format(out.memory, "export LD_LIBRARY_PATH={}${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}",
                     {shell_word(out.memory, failure.folder)})));
  cure_by_unloading(process, failure.wrapper, lost);
  lost.submit("the program goes on without that library, or ends",
              "{} is not found, since {} hides the library folders (RUNPATH) of {}",
              {failure.file, failure.wrapper->name, failure.opener->name});
}

HOOKCHECK_DETAIL_PLAIN_END
