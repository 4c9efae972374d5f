/* Built with size-aware TBAA, which MLIR refuses. Its types are also hard on SPIR-V. */
struct ledger {
  int days[12];
  long double interest;
  __int128 total;
};

struct notice {
  int length;
  char text[];
};

void accrue(struct ledger *ledger, int month, const struct notice *notices) {
  ledger->days[month] += notices[0].length + notices[0].text[month];
  ledger->interest *= 1.01L;
  ledger->total += ledger->days[month];
}
