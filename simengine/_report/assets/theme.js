// The theme: the reader's last choice, or else the system's.

const KEY = "simengine-theme";
const system = matchMedia("(prefers-color-scheme: dark)"), toggle = document.getElementById("theme");
let chosen = stored((storage) => storage.getItem(KEY));

function stored(use) {
  try {
    return use(localStorage);
  } catch {
    return null; // a page in a sandboxed frame has no storage
  }
}

function apply() {
  const dark = chosen ? chosen === "dark" : system.matches;
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  toggle.textContent = dark ? "Light theme" : "Dark theme";
  for (const element of document.querySelectorAll(".themed")) element.dispatchEvent(new Event("restyle"));
}

toggle.addEventListener("click", () => {
  chosen = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  stored((storage) => storage.setItem(KEY, chosen));
  apply();
});
system.addEventListener("change", apply);
apply();
