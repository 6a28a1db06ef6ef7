// The address holds all that is on show, so that Back, reload and bookmarks work: #/view?name=value

export function route() {
  const [, view = "", query] = location.hash.match(/^#\/([^?]*)\??(.*)$/) ?? [];
  const params = Object.fromEntries(new URLSearchParams(query));
  // A bookmark of a search may name no view.
  const isSearch = !view && ["q", "tier", "kind", "status", "tag"].some((name) => name in params);
  return { view: isSearch ? "memory" : view, params };
}

/** The workspace and library on show, which every link and every call carries. */
export function place() {
  const { workspace = "*", library } = route().params;
  return { workspace, library };
}

export const isEverywhere = () => place().workspace === "*";

/** The values of a name that can have several. A tag may hold a comma, so they stand one to a line. */
export const listOf = (text) => (text ? text.split("\n") : []);

export function href(view, params = {}) {
  const { workspace, library } = route().params;
  const values = Object.entries({ workspace, library, ...params }).map(([name, value]) => [
    name,
    Array.isArray(value) ? value.join("\n") : value,
  ]);
  const query = new URLSearchParams(values.filter(([, value]) => value));
  return `#/${view}?${query}`.replace(/\?$/, "");
}

/** This view's address, with some values changed. */
export function hrefWith(params) {
  const now = route();
  return href(now.view, { ...now.params, ...params });
}

export function go(address) {
  location.hash = address;
}

/** Change values without adding a step to the browser's history. */
export function amend(params) {
  history.replaceState(null, "", hrefWith(params));
  dispatchEvent(new Event("hashchange"));
}
