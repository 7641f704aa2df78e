#include "server/auth/tls.h"

#include <fstream>
#include <memory>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/security/tls_certificate_provider.h"
#include "grpcpp/security/tls_credentials_options.h"
#include "openssl/err.h"
#include "openssl/pem.h"
#include "openssl/x509.h"

#include "base/status_macros.h"

namespace ballast::server {
namespace {

constexpr unsigned kReloadSeconds = 5;

// The path is not shown, since it may be a key given by mistake.
absl::Status CheckPem(const char* flag, const std::string& path) {
  std::ifstream file(path);
  if (!file) return absl::NotFoundError(absl::StrCat("cannot read the file that ", flag, " names"));
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("-----BEGIN ")) return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat("the file that ", flag, " names is not PEM"));
}

// Null unless the file holds one that needs no passphrase.
template <typename T>
std::shared_ptr<T> ReadPem(const std::string& path, T* (*read)(BIO*, T**, pem_password_cb*, void*),
                           void (*release)(T*)) {
  const std::shared_ptr<BIO> file(BIO_new_file(path.c_str(), "r"), BIO_free);
  const auto no_passphrase = [](char*, int, int, void*) { return -1; };
  return {file ? read(file.get(), nullptr, no_passphrase, nullptr) : nullptr, release};
}

// gRPC would start with any pair, and then fail every handshake.
absl::Status CheckPair(const TlsFiles& files) {
  const absl::Cleanup forget_errors = ERR_clear_error;
  const auto certificate = ReadPem(files.certificate, PEM_read_bio_X509, X509_free);
  if (!certificate) {
    return absl::InvalidArgumentError("the file that --tls-cert names holds no certificate");
  }
  const auto key = ReadPem(files.key, PEM_read_bio_PrivateKey, EVP_PKEY_free);
  if (!key) {
    return absl::InvalidArgumentError(
        "the file that --tls-key names holds no private key, or one that needs a passphrase");
  }
  if (X509_check_private_key(certificate.get(), key.get()) == 1) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "the key in --tls-key is not that of the first certificate in --tls-cert: name a pair, and "
      "put the daemon's own certificate before its authorities'");
}

}  // namespace

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> MakeCredentials(const TlsFiles& files) {
  if (files.certificate.empty() && files.key.empty() && files.client_ca.empty()) {
    return grpc::InsecureServerCredentials();
  }
  if (files.certificate.empty() || files.key.empty()) {
    return absl::InvalidArgumentError("TLS needs both --tls-cert and --tls-key");
  }
  RETURN_IF_ERROR(CheckPem("--tls-cert", files.certificate));
  RETURN_IF_ERROR(CheckPem("--tls-key", files.key));
  RETURN_IF_ERROR(CheckPair(files));
  if (!files.client_ca.empty()) RETURN_IF_ERROR(CheckPem("--tls-client-ca", files.client_ca));

  const auto provider = std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
      files.key, files.certificate, files.client_ca, kReloadSeconds);
  if (const absl::Status status = provider->ValidateCredentials(); !status.ok()) {
    return absl::InvalidArgumentError(absl::StrCat("cannot use the TLS files: ", status.message()));
  }
  grpc::experimental::TlsServerCredentialsOptions options(provider);
  options.watch_identity_key_cert_pairs();
  options.set_cert_request_type(GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE);
  if (!files.client_ca.empty()) {
    options.watch_root_certs();
    options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return grpc::experimental::TlsServerCredentials(options);
}

}  // namespace ballast::server
