// The decoders, against bytes from each CPU's assembler.
#include <catch2/catch.hpp>
#include <cstring>
#include <hookcheck/detail/arch/native.hpp>
#include <support/run.hpp>

using namespace hookcheck::detail;

namespace {

constexpr std::uint64_t origin = 0x7f0000001000;
constexpr std::uint64_t far = 0x7abc9def8123;

code assemble(const std::string& target, const std::string& source) {
  const std::string tool = target + "-linux-gnu-";
  const support::outcome done =
      support::run("echo " + support::shell_quote(source) + " | " + tool + "as -o a.o && " + tool +
                       "objcopy -O binary -j .text a.o a.bin",
                   "cat a.bin");
  REQUIRE(done.err.empty());
  code bytes{origin, done.out.size()};
  done.out.copy(reinterpret_cast<char*>(bytes.bytes), code::capacity);
  return bytes;
}

void expect_jump(const cpu& kind, code bytes, std::uint64_t target) {
  CHECK(kind.decode_jump(bytes).target == target);
  CHECK(kind.decode_jump(bytes).end == bytes.size);
  --bytes.size;
  CHECK(kind.decode_jump(bytes).end == 0);
}

}  // namespace

TEST_CASE("x86-64 jumps are decoded") {
  const auto x86 = [](const std::string& source) { return assemble("x86_64", source); };
  expect_jump(x86_64_cpu, x86("movabs $0x7abc9def8123, %r11; jmp *%r11"), far);
  expect_jump(x86_64_cpu, x86("endbr64; movabs $0x7abc9def8123, %rax; jmp *%rax"), far);
  expect_jump(x86_64_cpu, x86("jmp *0(%rip); .quad 0x7abc9def8123"), far);
  expect_jump(x86_64_cpu, x86("jmp .-0x4000"), origin - 0x4000);
  CHECK(decode_x86_64(x86("jmp *16(%rip)")).indirect);
  CHECK(decode_x86_64(x86("movabs $1, %rax; ret; ret")).end == 0);
  CHECK(decode_x86_64(x86("mov $11, %eax; syscall")).end == 0);
}

TEST_CASE("AArch64 jumps are decoded", "[all]") {
  const auto arm = [](const std::string& source) { return assemble("aarch64", source); };
  const std::string moves =
      "movz x15, 0, lsl 48; movk x15, 0x7abc, lsl 32; movk x15, 0x9def, lsl 16; movk x15, 0x8123; ";
  expect_jump(aarch64_cpu, arm(moves + "br x15"), far);
  expect_jump(aarch64_cpu, arm("ldr x15, .+8; br x15; .quad 0x7abc9def8123"), far);
  expect_jump(aarch64_cpu, arm("b .-0x4000"), origin - 0x4000);
  CHECK(decode_aarch64(arm(moves + "br x14")).end == 0);
  CHECK(decode_aarch64(arm("mov x8, 215; svc 0")).end == 0);
}

TEST_CASE("ppc64le jumps are decoded", "[all]") {
  const auto power = [](const std::string& source) { return assemble("powerpc64le", source); };
  const std::string load =
      "nop; nop; lis 11,0; ori 11,11,0x7abc; sldi 11,11,32; oris 11,11,0x9def; ori 11,11,0x8123; ";
  expect_jump(ppc64le_cpu, power(load + "mtctr 11; bctr"), far);
  CHECK(decode_ppc64le(power(load + "mtctr 12; bctr")).end == 0);
}

TEST_CASE("the bytes that real patchers left in munmap are decoded") {
  const auto words = [](std::initializer_list<std::uint32_t> seen) {
    code bytes{origin, seen.size() * sizeof(std::uint32_t)};
    std::memcpy(bytes.bytes, seen.begin(), bytes.size);
    return bytes;
  };
  SECTION("UCX 1.13.1") {
    expect_jump(ppc64le_cpu,
                words({0x3c4c0010, 0x3842ca08, 0x3d600000, 0x616b0040, 0x796b07c7, 0x656b030b,
                       0x616bb6a8, 0x7d6903a6, 0x4e800420}),
                0x40030bb6a8);
    expect_jump(aarch64_cpu, words({0xd2e0000f, 0xf2c00aaf, 0xf2a05c6f, 0xf291e40f, 0xd61f01e0}),
                0x5502e38f20);
  }
  SECTION("Open MPI 4.1.4") {
    expect_jump(ppc64le_cpu,
                words({0x3c4c0010, 0x3842ca08, 0x3d600000, 0x616b0040, 0x796b07c6, 0x656b030a,
                       0x616b2148, 0x7d6903a6, 0x4e800420}),
                0x40030a2148);
    expect_jump(aarch64_cpu, words({0xd2e0000f, 0xf2c00aaf, 0xf2a05bcf, 0xf29d040f, 0xd61f01e0}),
                0x5502dee820);
  }
}
