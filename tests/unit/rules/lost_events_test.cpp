#include <hookcheck/detail/rules/lost_events.hpp>

#include "process.hpp"

TEST_CASE("an unmap that does not arrive is an error only if something depends on the listener") {
  process job;
  const route& way = job.patch(munmap_entry, &job.load("libopen-pal.so.80", &opal_patcher_layer));
  listener& ucx = job.listen(&job.load("libucm.so.0", &ucm_layer));
  ucx.deliveries.push(job.memory, {&way, false});
  CHECK(job.judged_by(find_lost_events) == words{"note: UCX is not told when memory is unmapped"});

  ucx.depended_on = true;
  job.set("OMPI_MCA_btl", "self,uct,sm");
  REQUIRE(job.judged_by(find_lost_events) ==
          words{"error: UCX is not told when memory is unmapped"});
  CHECK(job.cures() == words{"export OMPI_MCA_memory=^patcher", "export OMPI_MCA_btl=self,sm"});

  ucx.deliveries[0].arrived = true;
  CHECK(job.judged_by(find_lost_events) == words{});
}

TEST_CASE("a setting is not offered to a release that does not have it") {
  const std::string release = GENERATE("1.9.0", "1.22.0");
  process job;
  listener& ucx = job.listen(&job.load("libucm.so.0", &ucm_layer, release.c_str()));
  ucx.depended_on = true;
  ucx.deliveries.push(job.memory, {&job.serve(munmap_entry, job.libc), false});
  REQUIRE(job.judged_by(find_lost_events).size() == 1);
  CHECK((job.cures().at(0) == "export UCX_RCACHE_ENABLE=n") == (release == "1.22.0"));
}
