// Keeps the conversations that were picked while others are read or paged through.
const form = document.querySelector("#picked");
const dialog = document.querySelector("dialog");
const KEY = "picked";

function boxes() {
  return document.querySelectorAll("input[type=checkbox][name=pick]");
}

/** What was picked under another filter doesn't count. */
function picked() {
  const saved = JSON.parse(sessionStorage.getItem(KEY));
  return new Set(saved?.list === form.dataset.list ? saved.ids : []);
}

function show() {
  const ids = picked();
  for (const box of boxes()) box.checked = ids.has(box.value);
  form.querySelector("output").textContent = `${ids.size} picked`;
  form.classList.toggle("in-use", ids.size > 0);
}

function save(ids) {
  const saved = { list: form.dataset.list, ids: [...ids] };
  sessionStorage.setItem(KEY, JSON.stringify(saved));
  show();
}

function note({ target }) {
  const ids = picked();
  if (target.checked) ids.add(target.value);
  else ids.delete(target.value);
  save(ids);
}

function openDialog(event) {
  event.preventDefault();
  const query = new URLSearchParams(new FormData(form));
  query.delete("pick");
  for (const id of picked()) query.append("pick", id);
  htmx.ajax("GET", `${form.action}?${query}`, { target: dialog, source: dialog });
}

function forgetOnceSent({ detail }) {
  const address = new URL(detail.xhr.responseURL);
  const isOurs = address.searchParams.has("pick");
  if (isOurs && detail.xhr.getResponseHeader("HX-Redirect")) save([]);
}

if (form) {
  for (const box of boxes()) box.addEventListener("change", note);
  form.addEventListener("submit", openDialog);
  form.addEventListener("reset", () => save([]));
  dialog.addEventListener("htmx:beforeOnLoad", forgetOnceSent);
  addEventListener("pageshow", show);
  show();
}
