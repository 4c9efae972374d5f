// Elements and addresses. Text only ever becomes a text node or an encoded parameter.

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function address() {
  return new URLSearchParams(location.hash.slice(1));
}

export function link(parameters, text) {
  return element("a", { href: `#${new URLSearchParams(parameters)}` }, text);
}

// A filter or an order is part of the address, but no step for the Back button.
export function remember(key, value) {
  const parameters = address();
  if (value) parameters.set(key, value);
  else parameters.delete(key);
  history.replaceState(history.state, "", `#${parameters}`);
}

export function count(number) {
  return number.toLocaleString("en");
}
