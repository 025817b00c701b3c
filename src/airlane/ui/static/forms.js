// Sends forms to REST as JSON.
//   data-api="METHOD url"      what submitting calls
//   data-preview="METHOD url"  a dry run, whose answer is listed whenever a field changes
//   data-then="url"            where to go afterwards, with {field} taken from the answer; by default, stay
//   data-tell="text"           what to say afterwards; without a text, the answer's `message` and `status`
// A control's name is its key, or "outer/key" for one inside an object. Its data-as names a reader below.
// With data-shapes, its value decides which other fields there are, so the server draws the form again.

import { fetchPage, hush, listen, morph, refresh } from "./live.js";

const { zone } = document.documentElement.dataset;
const MOST_PREVIEWED = 200;

// A number's own text is passed on where the browser can, since JavaScript rounds long integers.
const exact = (_, value, context) => (typeof value === "number" && JSON.rawJSON?.(context.source)) || value;
// A textarea drops carriage returns, which an untouched value must keep.
const text = ({ value, defaultValue }) => (value === defaultValue?.replace(/\r\n?/g, "\n") ? defaultValue : value);
const READERS = {
  text,
  optional: (control) => text(control) || null,
  boolean: ({ checked }) => checked,
  json: ({ value }) => (value.trim() ? JSON.parse(value, exact) : null),
  number: (control) => (/^-?[1-9]\d*$/.test(control.value) ? READERS.json(control) : control.valueAsNumber), // NaN is sent as null
  moment: ({ value }) => (value ? new Date(zone === "UTC" ? `${value}Z` : value).toISOString() : null),
  item: ({ checked, value }, before = []) => (checked ? [...before, value] : before),
  merged: (control, before = {}) => {
    const more = READERS.json(control) ?? {};
    if (Object.getPrototypeOf(more) !== Object.prototype) throw new Error("it must be an object");
    return { ...before, ...more };
  },
  packed: (control, before = {}) => {
    const all = READERS.merged(control, Object.fromEntries(Object.entries(before).filter(([, it]) => it !== null && !Number.isNaN(it))));
    return Object.keys(all).length ? JSON.stringify(all) : null;
  },
};

function bodyOf(form) {
  const body = {};
  for (const control of form.querySelectorAll("[data-as]")) {
    const [, outer, key] = control.name.match(/^(?:(\w+)\/)?(.*)$/s);
    const holder = outer ? (body[outer] ??= Object.create(null)) : body;
    const seen = control.closest("[hidden]") ? { value: "" } : control; // it may have been filled in for another shape
    try {
      holder[key] = READERS[control.dataset.as](seen, holder[key]);
    } catch (error) {
      throw new Error(`${control.labels[0].firstChild.textContent} is not valid: ${error.message}`);
    }
  }
  return body;
}

async function call(target, body) {
  const [method, url] = target.split(" ");
  const sent = method === "GET" || method === "DELETE" ? undefined : JSON.stringify(body);
  const response = await fetch(url, { method, body: sent, headers: { "Content-Type": "application/json" } });
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  const { detail = response.statusText } = answer;
  throw new Error(Array.isArray(detail) ? detail.map(({ loc, msg }) => `${loc.at(-1)}: ${msg}`).join("; ") : detail);
}

let toasting;
function report(form, message, isGood = false) {
  const own = form.querySelector("[data-problem]");
  const place = own ?? document.getElementById("toast");
  Object.assign(place, { textContent: message, hidden: !message });
  place.classList.toggle("bad", !isGood);
  if (own) return own.scrollIntoView({ block: "nearest" });
  clearTimeout(toasting);
  toasting = setTimeout(() => (place.hidden = true), 15000);
}

function row(state, name, detail = "") {
  const line = document.getElementById("preview-row").content.firstElementChild.cloneNode(true);
  line.querySelector("use").setAttribute("href", `#i-${state ?? "none"}`);
  line.children[1].textContent = name;
  line.children[2].textContent = detail;
  return line;
}

function describe({ task_instances: tasks, backfills: dates, total_entries: total }) {
  const heading = document.createElement("strong");
  heading.textContent = `${total.toLocaleString("en")} ${tasks ? "task" : "run"}${total === 1 ? "" : "s"} will ${tasks ? "change" : "be queued"}`;
  const ofTask = (it) => row(it.state, it.task_id + (it.map_index < 0 ? "" : ` [${it.map_index}]`), it.dag_run_id);
  const ofDate = (it) => row("queued", new Date(it.logical_date).toLocaleString("sv", { timeZone: zone }));
  return [heading, ...(tasks ?? dates).slice(0, MOST_PREVIEWED).map(tasks ? ofTask : ofDate)];
}

let previews = 0;
export async function preview(form) {
  const [list, mine] = [form.querySelector(".preview"), ++previews];
  if (!form.checkValidity()) return list.replaceChildren("Fill in the form to see what will change.");
  let [shown, problem] = [[], ""];
  try {
    const body = bodyOf(form);
    shown = describe(await call(form.dataset.preview, "dry_run" in body ? { ...body, dry_run: true } : body));
  } catch (error) {
    problem = error.message;
  }
  if (mine !== previews) return;
  list.replaceChildren(...shown);
  report(form, problem);
}

async function submit(form, button) {
  button.disabled = true;
  hush(); // or news of a deletion could reload the page before it is left
  try {
    const answer = await call(form.dataset.api, bodyOf(form));
    if (form.dataset.tell === "") report(form, answer.message, answer.status);
    else report(form, form.dataset.tell ?? "", true);
    if (form.dataset.then === undefined) {
      form.closest("dialog")?.close();
      return await refresh();
    }
    const next = URL.parse(form.dataset.then.replace(/{(\w+)}/, (_, key) => encodeURIComponent(answer[key])), location.href);
    location.assign(next?.origin === location.origin ? next : `${document.documentElement.dataset.root}/`);
  } catch (error) {
    report(form, error.message);
    listen();
  } finally {
    button.disabled = false;
  }
}

function filter(form) {
  const url = new URL(location.href);
  url.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  if (url.href !== location.href) refresh(url);
}

async function reshape(control) {
  const [{ name, value, form }, url] = [control, new URL(location.href)];
  url.searchParams.set(name, value);
  const fresh = (await fetchPage(url))?.querySelector("[data-shapes]")?.form;
  if (fresh && control.value === value) morph(form, fresh);
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (!form.matches("[data-api], [data-filters]")) return;
  event.preventDefault();
  form.dataset.api ? submit(form, submitter) : filter(form);
});

let typing;
document.addEventListener("input", ({ target, target: { form } }) => {
  if (target.matches("[data-shapes]")) return reshape(target);
  clearTimeout(typing);
  if (form?.matches("[data-filters]")) typing = setTimeout(filter, 200, form);
  if (form?.dataset.preview) typing = setTimeout(preview, 100, form);
});
