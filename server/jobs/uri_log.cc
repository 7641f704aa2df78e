#include "server/jobs/uri_log.h"

#include "server/log/log.h"

namespace ballast::server {

void LogUris(std::string_view message, const std::string& job_id, const std::string& caller,
             const v1::JobSpec& spec) {
  const auto log = [&](const char* access, const std::string& uri) {
    if (uri.empty()) return;
    LogInfo(message, {{"job", job_id}, {"caller", caller}, {"access", access}, {"uri", uri}});
  };
  log("read", spec.input().uri());
  for (const v1::ModelSource* model : {&spec.predict().model(), &spec.evaluate().model(),
                                       &spec.export_().model(), &spec.scale().ranges()}) {
    log("read", model->uri());
  }
  log("write", spec.output().uri());
}

}  // namespace ballast::server
