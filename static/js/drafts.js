// Carries unsent text and the scroll position across a reload of the same page, as
// follows most actions. They are put in the tab's session storage as the page goes,
// and taken out as the next one loads. Passwords and keys never are.
const KEY = "memoryhub-drafts";
const LONGEST_MILLISECONDS = 30 * 60 * 1000;
const TEXT = "textarea, input:is([type=text], :not([type]))";
const SCROLLERS = "main, .pane, .pane-body";
const person = document.body.dataset.person;

const sentForms = new WeakSet();
let isSigningOut = false;
let waitingDrafts = [];

function postForms() {
  const selector = "form:is([method=post], [hx-post]):not(#sign-in *)";
  return [...document.querySelectorAll(selector)];
}

function addressOf(form) {
  const given = form.getAttribute("hx-post") ?? form.getAttribute("action") ?? "";
  const address = new URL(given, location.href);
  return address.pathname + address.search;
}

const pathOf = (address) => address.split("?")[0];

function isWorthKeeping(field, wasRefused) {
  if (!field.name || field.autocomplete === "off") return false;
  // A form that came back with an error was given its typed text by the server.
  if (wasRefused) return field.value !== "";
  return field.value !== field.defaultValue;
}

/** What was typed into a form and not sent, or null. */
function draftOf(form) {
  const dialog = form.closest("dialog");
  if (sentForms.has(form) || (dialog && !dialog.open)) return null;
  const wasRefused = form.querySelector(".error[role=alert]");
  const fields = [...form.querySelectorAll(TEXT)];
  const typed = fields.filter((field) => isWorthKeeping(field, wasRefused));
  if (!typed.length) return null;
  const describe = ({ name, value, defaultValue }) => ({ name, value, defaultValue });
  return {
    address: addressOf(form),
    isInDialog: Boolean(dialog),
    typed: typed.map(describe),
    versions: [...form.querySelectorAll("[data-version]")].map(describe),
  };
}

function save() {
  if (isSigningOut) return;
  const left = {
    person,
    at: Date.now(),
    address: location.pathname + location.search,
    drafts: postForms().map(draftOf).filter(Boolean),
    scrolls: [...document.querySelectorAll(SCROLLERS)].map((pane) => pane.scrollTop),
  };
  sessionStorage.setItem(KEY, JSON.stringify(left));
}

/** Fills in the draft's form. Returns false if the page doesn't have it yet. */
function fill(draft) {
  const form = postForms().find(
    (candidate) =>
      pathOf(addressOf(candidate)) === pathOf(draft.address) &&
      draft.typed.every(({ name }) => candidate.elements[name]),
  );
  if (!form) return false;
  const isSameForm = addressOf(form) === draft.address;
  for (const { name, value, defaultValue } of draft.typed) {
    // Under another query, the form may be showing another record.
    const field = form.elements[name];
    if (isSameForm || field.defaultValue === defaultValue) field.value = value;
  }
  if (isSameForm) {
    // The text was typed over that version, so a change since then is a conflict.
    for (const { name, value } of draft.versions) form.elements[name].value = value;
  }
  return true;
}

/** Opens the dialog or the editor that the draft was typed in. */
function reopen(draft, openDialog) {
  if (!draft.isInDialog) {
    const opener = document.querySelector(`[hx-get="${CSS.escape(draft.address)}"]`);
    if (opener) htmx.ajax("GET", draft.address, { source: opener });
  } else if (performance.getEntriesByType("navigation")[0]?.type === "reload") {
    openDialog(draft.address);
  }
}

function takeOut() {
  const left = JSON.parse(sessionStorage.getItem(KEY));
  sessionStorage.removeItem(KEY);
  return left;
}

export function restore(openDialog) {
  const left = takeOut();
  if (!left || left.person !== person) return;
  if (Date.now() - left.at > LONGEST_MILLISECONDS) return;
  if (pathOf(left.address) !== location.pathname) return;
  waitingDrafts = left.drafts.filter((draft) => !fill(draft));
  for (const draft of waitingDrafts) reopen(draft, openDialog);
  if (left.address === location.pathname + location.search) {
    document.querySelectorAll(SCROLLERS).forEach((pane, index) => {
      pane.scrollTop = left.scrolls[index] ?? 0;
    });
  }
}

document.addEventListener("htmx:afterSettle", () => {
  waitingDrafts = waitingDrafts.filter((draft) => !fill(draft));
});

document.addEventListener(
  "submit",
  ({ target: form }) => {
    sentForms.add(form);
    isSigningOut = addressOf(form) === document.body.dataset.signOut;
  },
  { capture: true },
);

document.addEventListener("input", ({ target }) => sentForms.delete(target.form));
document.addEventListener("htmx:afterRequest", ({ detail: { elt, xhr } }) => {
  const hasFailed = xhr.status === 0 || xhr.status >= 400;
  const destination = pathOf(xhr.getResponseHeader("HX-Redirect") ?? "");
  if (hasFailed || destination === document.body.dataset.signIn) sentForms.delete(elt);
});

addEventListener("pagehide", save);
// A page that the back button brings out of the browser's cache still has its text.
addEventListener("pageshow", (event) => {
  if (event.persisted) takeOut();
});
