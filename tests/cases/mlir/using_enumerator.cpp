// A using-declaration in a function, of something that MLIR cannot import. Build: -g -std=c++20
namespace sea { enum Tide { EBB, FLOOD }; int level; }
int turn() { using sea::level; using sea::FLOOD; return level + FLOOD; }
