#include "core/io/object_store/certificates.h"

#include <curl/curl.h>
#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <initializer_list>
#include <system_error>

namespace ballast::io {
namespace {

std::string FindCertificateFile() {
  for (const char* file : std::initializer_list<const char*>{
           std::getenv("SSL_CERT_FILE"), std::getenv("CURL_CA_BUNDLE"),
           "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/cert.pem", "/etc/ssl/ca-bundle.pem",
           "/etc/ssl/cert.pem"}) {
    std::error_code error;
    if (file != nullptr && std::filesystem::exists(file, error)) return file;
  }
  return "";
}

void SetDefaultCertificates(CURL* handle) {
  if (handle == nullptr || CertificateFile().empty()) return;
  curl_easy_setopt(handle, CURLOPT_CAINFO, CertificateFile().c_str());
}

}  // namespace

const std::string& CertificateFile() {
  static const auto* const file = new std::string(FindCertificateFile());
  return *file;
}

}  // namespace ballast::io

// The program exports these two, so the libraries call them in place of libcurl's. They are the two
// calls that give a handle its defaults; Google's client resets each handle that it uses again.

extern "C" CURL* curl_easy_init() {
  static const auto original =
      reinterpret_cast<decltype(&curl_easy_init)>(dlsym(RTLD_NEXT, "curl_easy_init"));
  CURL* const handle = original();
  ballast::io::SetDefaultCertificates(handle);
  return handle;
}

extern "C" void curl_easy_reset(CURL* curl) {
  static const auto original =
      reinterpret_cast<decltype(&curl_easy_reset)>(dlsym(RTLD_NEXT, "curl_easy_reset"));
  original(curl);
  ballast::io::SetDefaultCertificates(curl);
}
