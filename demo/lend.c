#include "library.h"

long pages_on(const struct shelf *shelf) {
  long pages = 0;
  for (const struct book *book = shelf->first; book; book = book->next)
    pages += book->pages;
  return pages;
}

int lend(struct book *book, struct book *receipt, enum genre genre) {
  book->is_lent = 1;
  *receipt = *book;
  return genre == FICTION ? 14 : 28;
}
