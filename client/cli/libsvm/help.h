// The help of svm-train, svm-predict and svm-scale.

#pragma once

namespace ballast::cli {

inline constexpr char kSvmTrainHelp[] = R"(Usage: svm-train [OPTIONS] DATA [MODEL]

Trains on LIBSVM text, and writes a model in LIBSVM's format. MODEL defaults to DATA's name with
.model added, in the current folder.

  -s TYPE      0 C-SVC (default), 1 nu-SVC, 2 one class, 3 epsilon-SVR, 4 nu-SVR
  -t KERNEL    0 linear, 1 polynomial, 2 RBF (default), 3 sigmoid, 4 precomputed
  -d DEGREE    Of the polynomial kernel (default 3)
  -g GAMMA     The kernel's scale (default 1 / the largest index)
  -r COEF0     The constant of the polynomial and sigmoid kernels (default 0)
  -c C         The cost, for types 0, 3 and 4 (default 1)
  -n NU        For types 1, 2 and 4 (default 0.5)
  -p EPSILON   For type 3: errors up to this cost nothing (default 0.1)
  -e E         Stop this close to optimality (default 0.001)
  -b 0|1       Whether to fit probabilities too (default 0)
  -wLABEL W    For type 0: multiply that class's C by W
  -v N         Cross-validate with N folds, and write no model
  -m MB, -h 0|1
               Accepted and ignored: Ballast sizes its own cache and working sets
  -q           Print nothing but warnings and the result of -v
  --keep-unconverged
               Keep a model that has met the limit on iterations, as LIBSVM does
)";

inline constexpr char kSvmPredictHelp[] = R"(Usage: svm-predict [OPTIONS] DATA MODEL OUTPUT

Writes a line to OUTPUT for each row of DATA, which is LIBSVM text.

  -b 0|1       Whether to write probabilities too (default 0)
  -q           Print nothing but warnings
)";

inline constexpr char kSvmScaleHelp[] = R"(Usage: svm-scale [OPTIONS] DATA

Writes DATA, which is LIBSVM text, to standard output with each feature on one range.

  -l LOWER     Where each feature's least value goes (default -1)
  -u UPPER     Where its greatest goes (default 1)
  -y LOWER UPPER
               Scale the labels too
  -s FILE      Save the ranges there
  -r FILE      Apply the ranges that were saved there
)";

inline constexpr char kSvmCommonHelp[] = R"(
--server, --device and their variables, such as $BALLAST_SERVER, work as for `ballast train`.
)";

}  // namespace ballast::cli
