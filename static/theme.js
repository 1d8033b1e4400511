// Loaded before the page is drawn, so that it never flashes in the other theme.
// The Django admin keeps its choice under the same key.
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "auto";
