// Which certificate authorities the object stores' clients trust.
//
// They all use libcurl, whose default list is a file at the place where it was built. A package
// leaves that file behind, and Arrow has an option for S3 alone. So this module gives every libcurl
// handle in the process a default of this machine's.

#pragma once

#include <string>

namespace ballast::io {

// The first file that exists of $SSL_CERT_FILE, $CURL_CA_BUNDLE and the lists of the common Linux
// distributions. Empty if none does. Thread-safe.
const std::string& CertificateFile();

}  // namespace ballast::io
