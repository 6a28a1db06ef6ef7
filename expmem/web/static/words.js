// The page's two languages, and how it writes numbers, times and workspaces.
import en from "./lang/en.js";
import zh from "./lang/zh.js";
import messages from "./lang/zh/messages.js";

const LANGUAGES = { en, zh };
const LOCALES = { en: navigator.language.startsWith("en") ? navigator.language : "en", zh: "zh-CN" };
const SETTING = "expmem.language";

export let language;
use(localStorage.getItem(SETTING) ?? navigator.language.slice(0, 2));

function use(name) {
  language = name in LANGUAGES ? name : "en";
  document.documentElement.lang = LOCALES[language];
}

export function switchLanguage() {
  use(language === "en" ? "zh" : "en");
  localStorage.setItem(SETTING, language);
}

/** The text for a key. `{name}` takes a value; in "one|many", `n` chooses. */
export function t(key, values = {}) {
  const forms = (LANGUAGES[language][key] ?? key.slice(key.indexOf(".") + 1)).split("|");
  return (values.n === 1 ? forms[0] : forms.at(-1)).replace(/\{(\w+)\}/g, (_, name) =>
    typeof values[name] === "number" ? number(values[name]) : values[name],
  );
}

const literal = (text) => text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");
const MESSAGES = messages.map(([english, chinese]) => [
  new RegExp(`^${english.split("{}").map(literal).join("(.*?)")}$`, "s"),
  chinese,
]);

/** A message of the server, in the page's language. One that is not known, such as the system's, stays as it is. */
export function said(message) {
  const [pattern, chinese] = (language === "zh" && MESSAGES.find(([pattern]) => pattern.test(message))) || [];
  if (!pattern) return message;
  const parts = message.match(pattern).slice(1);
  return chinese.replace(/\{(\+?)(\d)\}/g, (_, inTurn, at) => (inTurn ? said(parts[at]) : parts[at]));
}

export const number = (value, options) => value.toLocaleString(LOCALES[language], options);
export const percent = (share) => `${Math.round(share * 100)}%`;

/** The server gives times as ISO text, or as Unix seconds. */
export const dateOf = (time) => new Date(typeof time === "number" ? time * 1000 : time);

// Making a formatter takes far longer than using it, and a conversation has a thousand times.
const formatters = {};
function format(time, options) {
  const name = language + JSON.stringify(options);
  return (formatters[name] ??= new Intl.DateTimeFormat(LOCALES[language], options)).format(dateOf(time));
}

export const dayAndTime = (time) => format(time, { dateStyle: "medium", timeStyle: "short" });
export const clockTime = (time) => format(time, { timeStyle: "short" });
export const shortDate = (time) => format(time, { dateStyle: "medium" });
export const longDate = (time) => format(time, { dateStyle: "full" });
export const calendarDay = (day, dateStyle) => format(`${day}T12:00`, { dateStyle });

const UNITS = { day: 86400, hour: 3600, minute: 60 };

export function ago(time) {
  const seconds = (Date.now() - dateOf(time)) / 1000;
  const [unit, length] = Object.entries(UNITS).find(([, length]) => seconds >= length) ?? [];
  if (!unit) return t("common.justNow");
  return new Intl.RelativeTimeFormat(LOCALES[language]).format(-Math.floor(seconds / length), unit);
}

/** The folder of each workspace on this machine. A repository without a remote has only a hash for its key. */
export const folders = {};

export function workspaceName(key) {
  if (!key) return t("workspace.global");
  const isHash = key.startsWith("commit:");
  if (isHash && !folders[key]) return key.slice(0, 15);
  const parts = (isHash ? folders[key] : key.slice(key.indexOf(":") + 1)).split("/");
  return parts.slice(-2).filter(Boolean).join("/") || key;
}

const TITLES = JSON.parse(document.querySelector('meta[name="hosts"]').content);
export const HOSTS = Object.keys(TITLES);
export const hostName = (host) => (Object.hasOwn(TITLES, host) ? TITLES[host] : host === "python" ? "Python" : host);
