// Light or dark: the system's choice, until the user makes one.
import { Atom } from "./atom";

const KEY = "sluice-theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const systems = () => (system.matches ? "dark" : "light");

export const theme = new Atom("");

function apply(): void {
  theme.set((document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? systems()));
}

export function toggleTheme(): void {
  const next = theme.value === "dark" ? "light" : "dark";
  if (next === systems()) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, next);
  apply();
}

system.addEventListener("change", apply);
apply();
