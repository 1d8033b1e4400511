// Signs in again over the page, so that nothing typed on it is lost.
import { refreshCsrfToken } from "./sending.js";
import { toast } from "./toasts.js";

const ADDRESS = document.body.dataset.signIn;
const REASON = "You were signed out. Sign in, and what you typed will still be here.";

/** Shows the sign-in form in a dialog of its own, above any other. */
export function signInAgain() {
  if (document.querySelector("#sign-in")) return;
  const dialog = document.createElement("dialog");
  dialog.id = "sign-in";
  dialog.ariaLabel = "Sign in";
  dialog.addEventListener("close", () => dialog.remove());
  dialog.addEventListener("submit", (event) => {
    event.preventDefault();
    const body = new URLSearchParams(new FormData(event.target));
    load(dialog, { method: "POST", body });
  });
  document.body.append(dialog);
  load(dialog, { method: "GET" });
}

async function load(dialog, options) {
  const request = fetch(ADDRESS, { ...options, redirect: "manual" });
  const response = await request.catch(() => null);
  if (!response) {
    if (!dialog.open) dialog.remove();
    toast("MemoryHub can't be reached. Try again.");
  } else if (response.type === "opaqueredirect") {
    // Only a successful sign-in redirects.
    dialog.close();
    refreshCsrfToken();
    toast("You are signed in again. Now try that once more.", "success");
  } else {
    show(dialog, await response.text());
  }
}

function show(dialog, html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  const reason = document.createElement("p");
  reason.className = "notice warning";
  reason.textContent = REASON;
  const contents = page.querySelector("main .card") ?? page.body;
  contents.className = "stack";
  contents.prepend(reason);
  dialog.replaceChildren(contents);
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("input:not([type=hidden])")?.focus();
}

document.addEventListener("htmx:beforeOnLoad", (event) => {
  const destination = event.detail.xhr.getResponseHeader("HX-Redirect");
  if (destination?.split("?")[0] === ADDRESS) {
    event.preventDefault();
    signInAgain();
  }
});
