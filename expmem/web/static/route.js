// The address holds all that is on show, so that Back, reload and bookmarks work: #/view?name=value

export function route() {
  const [, view = "", query] = location.hash.match(/^#\/([^?]*)\??(.*)$/) ?? [];
  return { view, params: Object.fromEntries(new URLSearchParams(query)) };
}

/** The workspace and library on show, which every link and every call carries. */
export function place() {
  const { workspace = "*", library } = route().params;
  return { workspace, library };
}

export function href(view, params = {}) {
  const { workspace, library } = route().params;
  const query = new URLSearchParams(Object.entries({ workspace, library, ...params }).filter(([, value]) => value));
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
