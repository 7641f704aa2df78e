#include "absl/strings/str_cat.h"

#include "base/text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/output/print_job.h"
#include "client/cli/output/text.h"
#include "client/cli/session.h"

namespace ballast::cli {
namespace {

std::string Describe(const v1::ServerInfo& info) {
  TextTable table("llrrr");
  table.Add({"DEVICE", "NAME", "MEMORY", "UNITS", "JOBS"});
  for (const v1::Device& device : info.devices()) {
    const std::string twin = device.same_as().empty() ? "" : " (also " + device.same_as() + ")";
    table.Add({device.id(), device.name() + twin, FormatBytes(device.memory_bytes()),
               FormatCount(device.compute_units()), FormatCount(device.running_jobs())});
  }
  std::string text = table.Render();
  if (!info.absent_backends().empty()) text += "\n";
  for (const v1::AbsentBackend& absent : info.absent_backends()) {
    absl::StrAppend(&text,
                    Printable(absl::StrCat("No ", absent.backend(), " device: ", absent.reason())),
                    "\n");
  }
  return text;
}

}  // namespace

void AddDevicesCommand(const Command& parent, Arguments& arguments) {
  const Command command = parent.Add("devices", "List the devices that jobs can run on.", [&] {
    return Session::Run(arguments, [&](Session& session) {
      const v1::ServerInfo& info = session.client().server_info();
      return arguments.json ? WriteJson(Stream::kOutput, info)
                            : Write(Stream::kOutput, Describe(info));
    });
  });
  AddServerFlags(command, arguments);
}

}  // namespace ballast::cli
