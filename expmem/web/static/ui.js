// The libraries, under the names that the rest of the page uses.
import { h } from "preact";
import htm from "./vendor/htm.mjs";

export { h, render } from "preact";
export { useEffect, useLayoutEffect, useRef, useState } from "./vendor/hooks.mjs";
export const html = htm.bind(h);
