// Light or dark: as the system is, until the user chooses.
import { byId } from "./dom.js";
import { recall, remember } from "./memory.js";

export function followTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const systemTheme = () => (system.matches ? "dark" : "light");
  const toggle = byId("theme");
  /** @param {string} theme */
  const apply = (theme) => {
    document.documentElement.dataset.theme = theme;
    toggle.textContent = theme === "dark" ? "Light theme" : "Dark theme";
  };
  const follow = () => apply(recall("theme") || systemTheme());
  toggle.addEventListener("click", () => {
    const theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
    remember("theme", theme === systemTheme() ? null : theme);
    apply(theme);
  });
  system.addEventListener("change", follow);
  follow();
}
