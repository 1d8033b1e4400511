// Loaded before the page is drawn, so that it never flashes in the other theme.
// The Django admin keeps its choice under the same key.
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "auto";

// The server counts days in the viewer's zone, which it reads from this cookie. The
// sign-in page sets it, so it is there for the first screen, and like the sign-in it
// is kept when the browser closes.
{
  const storedZone = () => document.cookie.match(/(?:^|; )memoryhub-zone=([^;]*)/)?.[1];
  const zone = encodeURIComponent(Intl.DateTimeFormat().resolvedOptions().timeZone);
  const zoneOfThisPage = storedZone() ?? "UTC";
  const year = 365 * 24 * 60 * 60;
  document.cookie = `memoryhub-zone=${zone}; path=/; max-age=${year}; SameSite=Lax`;

  // After a journey, a screen was drawn for the old zone. Checking that the cookie was
  // stored keeps a browser that blocks it from reloading for ever.
  const isScreen = location.pathname.startsWith("/p/");
  if (isScreen && zoneOfThisPage !== zone && storedZone() === zone) location.reload();
}
