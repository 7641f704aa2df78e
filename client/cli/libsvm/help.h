// The help of svm-train, svm-predict and svm-scale.

#pragma once

namespace ballast::cli {

inline constexpr char kSvmTrainHelp[] = R"(Usage: svm-train [OPTIONS] DATA [MODEL]

Trains on LIBSVM text, and writes a model in LIBSVM's format. MODEL defaults to DATA's name with
.model added, in the current folder.

  -s TYPE      Train this type: 0 C-SVC (default), 1 nu-SVC, 2 one-class, 3 epsilon-SVR, 4 nu-SVR.
  -t KERNEL    Use this kernel: 0 linear, 1 polynomial, 2 RBF (default), 3 sigmoid, 4 precomputed.
  -d DEGREE    Raise the polynomial kernel to this power. The default is 3.
  -g GAMMA     Use this scale in the kernel. The default is 1 over the largest index.
  -r COEF0     Add this constant in the polynomial and sigmoid kernels. The default is 0.
  -c C         For types 0, 3 and 4, charge this cost for errors. The default is 1.
  -n NU        For types 1, 2 and 4, allow at most this share of errors. The default is 0.5.
  -p EPSILON   For type 3, charge nothing for errors up to this size. The default is 0.1.
  -e E         Stop when the violation of optimality is below this. The default is 0.001.
  -b 0|1       With 1, also fit probabilities. The default is 0.
  -wLABEL W    For type 0, multiply that class's C by W.
  -v N         Cross-validate with N folds, and write no model.
  -m MB, -h 0|1
               These are ignored, because Ballast sizes its own cache and working sets.
  -q           Print only warnings and the result of -v.
  --keep-unconverged
               Keep a model that has reached the limit on iterations, as LIBSVM does.
)";

inline constexpr char kSvmPredictHelp[] = R"(Usage: svm-predict [OPTIONS] DATA MODEL OUTPUT

Writes a line to OUTPUT for each row of DATA, which is LIBSVM text.

  -b 0|1       With 1, also write probabilities. The default is 0.
  -q           Print only warnings.
)";

inline constexpr char kSvmScaleHelp[] = R"(Usage: svm-scale [OPTIONS] DATA

Scales every feature of DATA, which is LIBSVM text, to the same range, and writes the rows to
standard output.

  -l LOWER     Map each feature's smallest value to this. The default is -1.
  -u UPPER     Map each feature's largest value to this. The default is 1.
  -y LOWER UPPER
               Also scale the labels, to this range.
  -s FILE      Save the features' ranges to this file.
  -r FILE      Use the ranges that were saved in this file.
)";

inline constexpr char kSvmCommonHelp[] = R"(
--server, --device and their variables, such as $BALLAST_SERVER, work as for `ballast train`.
)";

}  // namespace ballast::cli
