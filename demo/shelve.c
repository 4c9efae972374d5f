/* Built by clang 19, whose TBAA describes `struct book` differently from clang 22's. */
#include "library.h"

void shelve(struct shelf *shelf, struct book *book) {
  book->home = shelf;
  book->next = shelf->first;
  book->is_lent = 0;
  shelf->first = book;
  shelf->count++;
}
