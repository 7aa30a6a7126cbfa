// What the browser keeps between visits. The page works on when it may keep nothing.

const PREFIX = "radond.1."; // with the version of what is kept

/** @param {string} key @returns {any} null if there is none */
export function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(PREFIX + key) || "null");
  } catch (error) {
    return null;
  }
}

/** @param {string} key @param {unknown} value null forgets it */
export function remember(key, value) {
  try {
    if (value === null) localStorage.removeItem(PREFIX + key);
    else localStorage.setItem(PREFIX + key, JSON.stringify(value));
  } catch (error) {
    // Storage is full or forbidden.
  }
}
