/* Eight structs that all point at each other, which MLIR's importer copies many times over. */
#define OTHERS                                                                                     \
  struct north *n; struct south *s; struct east *e; struct west *w;                                \
  struct harbour *h; struct market *m; struct campus *c; struct depot *d;

struct north { OTHERS };
struct south { OTHERS };
struct east { OTHERS };
struct west { OTHERS };
struct harbour { OTHERS };
struct market { OTHERS };
struct campus { OTHERS };
struct depot { OTHERS };

struct depot *depot_of(struct north *branch) { return branch->d; }
