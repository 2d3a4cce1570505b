#include "agent/cgroups/device_fence.h"

#include <linux/bpf.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <cstddef>
#include <cstring>

#include "base/text.h"
#include "os/files.h"

namespace heddle {
namespace {

// The kernel refuses an argument that has anything in the bytes that it does not use.
bpf_attr blank_bpf_argument() {
  bpf_attr argument;
  std::memset(&argument, 0, sizeof argument);
  return argument;
}

int call_bpf(bpf_cmd command, bpf_attr& argument) {
  return static_cast<int>(::syscall(SYS_bpf, command, &argument, sizeof argument));
}

// The kernel runs this at each open of a device, which it allows if the program returns 1.
std::vector<bpf_insn> device_program(const std::vector<Device>& denied) {
  constexpr std::uint8_t kResult = BPF_REG_0;
  constexpr std::uint8_t kRequest = BPF_REG_1;
  constexpr std::uint8_t kType = BPF_REG_2;
  constexpr std::uint8_t kMajor = BPF_REG_3;
  constexpr std::uint8_t kMinor = BPF_REG_4;
  constexpr std::uint32_t kTypeBits = 0xffff;  // The rest of access_type says read or write.

  std::vector<bpf_insn> program;
  const auto add = [&](int code, std::uint8_t target, std::size_t offset, std::uint32_t value) {
    bpf_insn& step = program.emplace_back();
    step.code = static_cast<std::uint8_t>(code);
    step.dst_reg = target & 0xfU;
    step.off = static_cast<std::int16_t>(offset);
    step.imm = static_cast<std::int32_t>(value);
  };
  const auto load = [&](std::uint8_t target, std::size_t offset) {
    add(BPF_LDX | BPF_MEM | BPF_W, target, offset, 0);
    program.back().src_reg = kRequest;
  };
  const auto skip_unless = [&](std::uint8_t held, std::uint32_t value, std::size_t steps) {
    add(BPF_JMP | BPF_JNE | BPF_K, held, steps, value);
  };
  const auto answer = [&](std::uint32_t is_allowed) {
    add(BPF_ALU64 | BPF_MOV | BPF_K, kResult, 0, is_allowed);
    add(BPF_JMP | BPF_EXIT, 0, 0, 0);
  };

  load(kType, offsetof(bpf_cgroup_dev_ctx, access_type));
  add(BPF_ALU64 | BPF_AND | BPF_K, kType, 0, kTypeBits);
  load(kMajor, offsetof(bpf_cgroup_dev_ctx, major));
  load(kMinor, offsetof(bpf_cgroup_dev_ctx, minor));
  for (const Device& device : denied) {
    skip_unless(kType, BPF_DEVCG_DEV_CHAR, 4);
    skip_unless(kMajor, device.major_number, 3);
    skip_unless(kMinor, device.minor_number, 2);
    answer(0);
  }
  answer(1);
  return program;
}

Result<Fd> load_device_program(const std::vector<Device>& denied) {
  const std::vector<bpf_insn> program = device_program(denied);
  bpf_attr argument = blank_bpf_argument();
  argument.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
  argument.insn_cnt = static_cast<std::uint32_t>(program.size());
  argument.insns = reinterpret_cast<std::uintptr_t>(program.data());
  argument.license = reinterpret_cast<std::uintptr_t>("Apache-2.0");
  // Before Linux 5.11, all of root's programs together count against this limit.
  rlimit before{};
  ::getrlimit(RLIMIT_MEMLOCK, &before);
  const rlimit none{.rlim_cur = RLIM_INFINITY, .rlim_max = RLIM_INFINITY};
  ::setrlimit(RLIMIT_MEMLOCK, &none);
  Fd loaded(call_bpf(BPF_PROG_LOAD, argument));
  const int reason = errno;
  ::setrlimit(RLIMIT_MEMLOCK, &before);
  if (!loaded) return fail(system_error("", "load the BPF program that fences devices", reason));
  return loaded;
}

// The program lasts as long as the cgroup. Those of the cgroups above it still apply.
Result<> attach_device_program(const std::string& folder, const std::vector<Device>& denied) {
  const Fd program = TRY(load_device_program(denied));
  const Fd cgroup = TRY(open_file(folder, O_RDONLY | O_DIRECTORY));
  bpf_attr argument = blank_bpf_argument();
  argument.target_fd = static_cast<std::uint32_t>(cgroup.get());
  argument.attach_bpf_fd = static_cast<std::uint32_t>(program.get());
  argument.attach_type = BPF_CGROUP_DEVICE;
  argument.attach_flags = BPF_F_ALLOW_MULTI;
  if (call_bpf(BPF_PROG_ATTACH, argument) != 0) return fail(system_error(folder, "fence devices"));
  return {};
}

}  // namespace

Result<> deny_devices(const Cgroup& cgroup, const std::vector<Device>& denied) {
  if (cgroup.devices.empty() || denied.empty()) return {};
  if (cgroup.version == 2) return attach_device_program(cgroup.devices, denied);
  for (const Device& device : denied) {
    TRY(write_setting(cgroup.devices, "devices.deny",
                      compose("c {}:{} rwm", device.major_number, device.minor_number)));
  }
  return {};
}

bool can_load_device_program() { return load_device_program({}).has_value(); }

}  // namespace heddle
