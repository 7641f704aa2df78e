#include "client/cli/flags/arguments.h"

namespace ballast::cli {
namespace {

void AddFormatFlag(const Command& command, const Flag& flag, const Setter<v1::Format>& set) {
  command.Choice<v1::Format>(flag,
                             {{"csv", v1::FORMAT_CSV},
                              {"parquet", v1::FORMAT_PARQUET},
                              {"arrow", v1::FORMAT_ARROW_FILE},
                              {"arrow-stream", v1::FORMAT_ARROW_STREAM},
                              {"libsvm", v1::FORMAT_LIBSVM},
                              {"arff", v1::FORMAT_ARFF},
                              {"keel", v1::FORMAT_KEEL}},
                             set);
}

void AddTextFlags(const Command& files, v1::Input* input) {
  files.Integer({"--skip-lines", "N", "The lines of IN above its header or first row"},
                [=](int32_t lines) { input->set_skip_lines(lines); });
  files.Text({"--quote", "CHAR", "What encloses the cells of IN, or none"},
             [=](const std::string& text) { input->set_quote(text == "none" ? "" : text); });
  files.Choice<bool>({"--escape", "HOW", "How IN writes a quote within quotes"},
                     {{"doubled", false}, {"backslash", true}},
                     [=](bool backslashes) { input->set_backslashes(backslashes); });
  files.Text({"--decimal", "CHAR", "The decimal mark of IN: a point or a comma"},
             [=](const std::string& text) { input->set_decimal(text); });
  files.Repeated(
      {"--missing-value", "TEXT", "How IN spells a missing cell; replaces ?, NA and the like"},
      [=](const std::string& text) {
        input->add_missing_values(text);
        return true;
      });
  files.List({"--text-columns", "NAME,..", "Columns of IN that are text, whatever they look like"},
             [=](const std::string& name) { input->add_text_columns(name); });
  files.List({"--number-columns", "NAME,..", "Columns of IN that are numbers, even as 007"},
             [=](const std::string& name) { input->add_number_columns(name); });
  files.Switch("--exact-text", "Keep labels and categories apart that differ in case or padding",
               [=](bool on) { input->set_exact_text(on); });
  files.Choice<v1::Encoding>({"--encoding", "NAME", "The encoding of IN"},
                             {{"utf-8", v1::ENCODING_UTF_8},
                              {"utf-16le", v1::ENCODING_UTF_16LE},
                              {"utf-16be", v1::ENCODING_UTF_16BE},
                              {"windows-1252", v1::ENCODING_WINDOWS_1252}},
                             [=](v1::Encoding encoding) { input->set_encoding(encoding); });
}

}  // namespace

void AddServerFlags(const Command& command, Arguments& arguments) {
  const Command running = command.Section("RUNNING");
  running.Text({"--server", "HOST:PORT", "The daemon to use", "BALLAST_SERVER"},
               [&](const std::string& address) { arguments.server = address; });
  running.Switch("--json", "Print JSON in place of text", [&](bool on) { arguments.json = on; });

  const Command reaching = command.Section("WITH --server");
  client::Options& options = arguments.connection;
  reaching.Path({"--token-file", "FILE", "Holds a bearer token; or set BALLAST_TOKEN"},
                options.token_file);
  reaching.Switch("--tls", "Use TLS, trusting the system's authorities",
                  [&](bool on) { options.tls = on; });
  reaching.Path({"--tls-ca", "FILE", "Use TLS, trusting this authority"}, options.tls_ca);
  reaching.Path({"--tls-cert", "FILE", "Your certificate, for mutual TLS"}, options.tls_cert);
  reaching.Path({"--tls-key", "FILE", "Its private key"}, options.tls_key);
  reaching.Number({"--retry", "SECONDS", "How long to wait for a full or lost daemon (default 60)",
                   "BALLAST_RETRY"},
                  [&](double seconds) {
                    options.patience = std::chrono::duration<double>(seconds);
                    options.waits_to_connect = seconds > 0;
                  });
}

void AddJobFlags(const Command& command, Arguments& arguments) {
  AddServerFlags(command, arguments);
  const Command running = command.Section("RUNNING");
  running.Text(
      {"--device", "DEVICE", "auto (default), cpu, cuda[:N] or opencl[:N]", "BALLAST_DEVICE"},
      [&](const std::string& device) { arguments.spec.set_device(device); });
  running.Integer({"--priority", "N", "From -100 to 100; higher goes first (default 0)"},
                  [&](int32_t priority) { arguments.spec.set_priority(priority); });
  running.Number({"--queue-timeout", "SECONDS", "Fail if the job waits for longer"},
                 [&](double seconds) { arguments.spec.set_queue_timeout_seconds(seconds); });
  running.Number({"--run-timeout", "SECONDS", "Fail if the job works for longer"},
                 [&](double seconds) { arguments.spec.set_run_timeout_seconds(seconds); });
  running.Switch("--detach", "Print the job's id and leave it running on --server",
                 [&](bool on) { arguments.detach = on; });
}

void AddInputFlags(const Command& command, Arguments& arguments) {
  command.Argument("IN", "A file, a folder of files, a URI, or - for standard input",
                   arguments.input);
  const Command files = command.Section("FILES");
  v1::Input* input = arguments.spec.mutable_input();
  AddFormatFlag(files, {"--format", "FORMAT", "The format of IN, if the guess is wrong"},
                [=](v1::Format format) { input->set_format(format); });
  files.Text({"--delimiter", "CHAR", "What separates the cells of IN; \\t is a tab"},
             [=](const std::string& text) { input->set_delimiter(text == "\\t" ? "\t" : text); });
  files.Switch("--header", "The first row of IN names the columns",
               [=](bool) { input->set_header(true); });
  files.Switch("--no-header", "The first row of IN is data",
               [=](bool) { input->set_header(false); });
  files.Exclusive("--header", "--no-header");
  AddTextFlags(files, input);
}

void AddOutputFlags(const Command& command, Arguments& arguments) {
  command.Path({"-o,--output", "OUT", "A file, a URI, or - for standard output"}, arguments.output);
  const Command files = command.Section("FILES");
  AddFormatFlag(files, {"--output-format", "FORMAT", "The format of OUT, if its name does not say"},
                [&](v1::Format format) { arguments.output_format = format; });
  files.Choice<v1::Compression>(
      {"--compression", "CODEC", "The compression of OUT, if its name does not say"},
      {{"none", v1::COMPRESSION_NONE},
       {"gzip", v1::COMPRESSION_GZIP},
       {"bzip2", v1::COMPRESSION_BZIP2},
       {"zstd", v1::COMPRESSION_ZSTD},
       {"xz", v1::COMPRESSION_XZ}},
      [&](v1::Compression compression) { arguments.compression = compression; });
  files.Switch("--spreadsheet-safe", "Put ' before text in OUT that a spreadsheet would run",
               [&](bool on) { arguments.spreadsheet_safe = on; });
}

void AddReportFlag(const Command& command, Arguments& arguments) {
  command.Path({"--report", "FILE.html", "Also save the findings as one page, with charts"},
               arguments.report);
}

void AddLabelFlag(const Command& command, const Setter<const std::string&>& set) {
  command.Text({"--label", "COL",
                "The column of classes, by name or by position from 1 (default: the format's own, "
                "else one called label, class, target or y, else the last)"},
               set);
}

void AddNumericFlag(const Command& command, const Setter<const std::string&>& add) {
  command.List({"--numeric", "COL,..", "Columns that are features, even if named like an id"}, add);
}

void AddCategoricalFlag(const Command& command, const Setter<const std::string&>& add) {
  command.List({"--categorical", "COL,..", "Columns whose numbers are categories"}, add);
}

void AddPositiveFlag(const Command& command, const Setter<const std::string&>& set) {
  command.Text({"--positive", "LABEL",
                "Of two classes, the one looked for (default: the smaller in training)"},
               set);
}

void AddMethodFlag(const Command& command, const Flag& flag,
                   const Setter<v1::OversampleOptions::Method>& set) {
  using Options = v1::OversampleOptions;
  command.Choice<Options::Method>(flag,
                                  {{"smote", Options::SMOTE},
                                   {"random", Options::RANDOM},
                                   {"borderline1", Options::BORDERLINE1},
                                   {"borderline2", Options::BORDERLINE2},
                                   {"adasyn", Options::ADASYN},
                                   {"svm", Options::SVM},
                                   {"kmeans", Options::KMEANS}},
                                  set);
}

void AddScaleFlag(const Command& command, const std::string& help, const Setter<v1::Scaling>& set) {
  command.Choice<v1::Scaling>({"--scale", "HOW", help},
                              {{"none", v1::SCALING_NONE},
                               {"standard", v1::SCALING_STANDARD},
                               {"minmax", v1::SCALING_MINMAX}},
                              set);
}

}  // namespace ballast::cli
