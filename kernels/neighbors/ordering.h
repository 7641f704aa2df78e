#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "base/thread_pool.h"
#include "kernels/matrix.h"

namespace ballast::kernels {

// Rows in the order of the cells that they fall in.
struct Ordering {
  Buffer<int32_t> indices;
  // The rows of cell c are at the positions from cell_starts[c] to cell_starts[c + 1].
  std::vector<int32_t> cell_starts;

  // The position in `other`, which the same tree ordered, that lies nearest to `position` here.
  int64_t PositionIn(const Ordering& other, int64_t position) const;
};

// A k-d tree, fitted to a sample, whose cells hold about a tile of rows each. Its order gives tiles
// small bounding boxes and puts a row's neighbours near it. It affects only speed. Sparse rows all
// fall in one cell.
class CellTree {
 public:
  CellTree(const MatrixView& matrix, ThreadPool& pool);

  // Leaves out the rows whose entry in `stand_ins`, which may be empty, is not kNotSurplus.
  Ordering Order(const MatrixView& matrix, std::span<const int32_t> stand_ins,
                 ThreadPool& pool) const;

 private:
  struct Node {
    static constexpr int32_t kLeaf = -1;

    double cut = 0;
    int32_t column = kLeaf;
    int32_t next = 0;  // The first of two children, or a leaf's cell.
  };

  template <typename T>
  void Grow(const T* values, int64_t columns, std::vector<int32_t>& sample, ThreadPool& pool);
  template <typename T>
  void FindCells(const T* values, int64_t columns, std::span<int32_t> cells) const;

  std::vector<Node> nodes_ = {Node()};
  int32_t cells_ = 1;
};

}  // namespace ballast::kernels
