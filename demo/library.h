/* A lending library, whose records point at each other. */
struct shelf;

struct book {
  struct shelf *home;
  struct book *next;
  const char *title;
  int pages;
  unsigned is_lent : 1, condition : 3;
};

struct shelf {
  struct book *first;
  long count;
};

enum genre { FICTION, HISTORY, SCIENCE };

void shelve(struct shelf *shelf, struct book *book);
