// Labels, loops with hints, variable lengths, vectors and tagged declarations. Build: -g -O1
typedef int quad __attribute__((vector_size(16)));
void use(void *);
__attribute__((btf_decl_tag("hot"))) int sum(int n, quad q) {
  int row[n][n + 1], total = 0;
  use(row);
#pragma clang loop unroll_count(2) vectorize(enable) distribute(enable)
  for (int i = 0; i < n; i++) {
    if (row[i][i] < 0) goto done;
    total += row[i][0];
  }
done:
  use("label");
  return total + q[0];
}
