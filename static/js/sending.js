// Sends each form once, and with the current CSRF token. The server refuses repeats
// too, but it can't show a second time what it doesn't store, such as a new key.
const ACTS = "button:not([type=button]), [hx-get], [hx-post], a[data-dialog]";
const REPEAT_MILLISECONDS = 10_000;
let lastSent = { contents: "", at: 0 };

/** Signing in, here or in another tab, replaces the token that the page was given. */
export function refreshCsrfToken() {
  const token = document.cookie.match(/(?:^|; )memoryhub-csrf=(\w+)/)?.[1];
  if (!token) return null;
  for (const input of document.getElementsByName("csrfmiddlewaretoken")) {
    input.value = token;
  }
  return token;
}

/** Makes the next sending of a form that stays on the page a new submission. */
function renewSubmission(form) {
  const input = form.elements.submission;
  const random = crypto.getRandomValues(new Uint32Array(4)).join("-");
  if (input) input.value = input.value.replace(/[^.]*$/, random);
}

// The second click of a double click may land on what replaced the first one's button.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail > 1 && event.target.closest(ACTS)) {
      event.preventDefault();
      event.stopPropagation();
    }
  },
  { capture: true },
);

document.addEventListener("submit", refreshCsrfToken, { capture: true });

// On the window, so that it runs after any script that sends the form itself.
addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post") return;
  const values = new URLSearchParams(new FormData(form, event.submitter));
  const contents = `${form.getAttribute("action")} ${values}`;
  // Only for a while: the person may have stopped the first sending.
  const isRecent = Date.now() - lastSent.at < REPEAT_MILLISECONDS;
  if (isRecent && contents === lastSent.contents) {
    event.preventDefault();
    return;
  }
  lastSent = { contents, at: Date.now() };
  form.classList.toggle("busy", form.matches("[data-slow]"));
});

addEventListener("pageshow", () => {
  lastSent = { contents: "", at: 0 };
  document.querySelector(".busy")?.classList.remove("busy");
});

document.addEventListener("htmx:configRequest", ({ detail }) => {
  const token = refreshCsrfToken();
  if (token) detail.headers["X-CSRFToken"] = token;
});

document.addEventListener("htmx:afterRequest", ({ detail: { elt, xhr } }) => {
  const form = elt.closest("form");
  // Without a clear answer the work may have been done, so a retry is a repeat.
  const isAnswered = xhr.status > 0 && xhr.status < 500;
  const isLeaving =
    xhr.getResponseHeader("HX-Redirect") || xhr.getResponseHeader("HX-Refresh");
  if (form && isAnswered && !isLeaving) renewSubmission(form);
});
