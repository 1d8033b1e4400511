// Short notices, in a corner of the page or inside an open dialog.
const SUCCESS_MILLISECONDS = 5000;

export function toast(text, kind = "error") {
  const notice = document.createElement("p");
  notice.className = `notice ${kind}`;
  notice.textContent = text;
  // A modal dialog covers everything else, so its own failures are shown inside it.
  const topForm = [...document.querySelectorAll("dialog[open] form")].at(-1);
  (topForm ?? document.querySelector(".toasts")).append(notice);
  makeDismissible(notice);
}

function makeDismissible(notice) {
  notice.addEventListener("click", () => notice.remove());
  if (notice.classList.contains("success")) {
    setTimeout(() => notice.remove(), SUCCESS_MILLISECONDS);
  }
}

document.addEventListener("announce", ({ detail }) => {
  toast(detail.done, "success");
  for (const warning of detail.warnings) toast(warning, "warning");
});

document.addEventListener("htmx:sendError", () => {
  toast("MemoryHub can't be reached. Check that it is running, and try again.");
});

document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  const isSentence = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  const general = `The request failed (${xhr.status}). Try again.`;
  toast(isSentence ? xhr.responseText : general);
});

document.querySelectorAll(".toasts .notice").forEach(makeDismissible);
