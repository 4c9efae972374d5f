/* Built by clang 14, so that its IR has typed pointers and recursive structs. */
struct entry {
  struct entry *left, *right;
  int key;
};

struct visitor {
  void (*visit)(struct visitor *, struct entry *);
  int visited;
};

void each(struct entry *entry, struct visitor *visitor) {
  if (!entry)
    return;
  each(entry->left, visitor);
  visitor->visit(visitor, entry);
  visitor->visited++;
  each(entry->right, visitor);
}
