// Lines for a POSIX shell, or for Python, that reproduce a result.

/** @typedef {import("./records.js").Step} Step */
/** @typedef {import("./records.js").ScanRecord} ScanRecord */

/** @param {string} word */
function quoted(word) {
  return /^[\w@+=:,./-]+$/.test(word) ? word : `'${word.replace(/'/g, "'\\''")}'`;
}

/**
 * The steps, each piped into the next as NPY, which carries the geometry along.
 * @param {Step[]} steps
 * @param {string} fileName
 * @param {(step: Step, isFirst: boolean) => string} command
 */
function pipeline(steps, fileName, command) {
  const commands = steps.map(({ operation, settings }, i) =>
    command({ operation, settings: { ...settings, format: settings.format || "npy" } }, i === 0));
  return `${commands.join(" | ")} -o ${quoted(fileName)}`;
}

/**
 * It starts from the stored array, so it runs in any folder.
 * @param {ScanRecord} record
 * @param {Step[]} steps
 * @param {string} fileName
 * @param {boolean} needsToken
 */
export function curlLine(record, steps, fileName, needsToken) {
  const curl = needsToken ? 'curl -sSf -H "Authorization: Bearer $RADOND_TOKEN"' : "curl -sSf";
  return pipeline(steps, fileName, ({ operation, settings }, isFirst) => {
    // To -F, a value with one of these characters would name a file or an option.
    const fields = Object.entries(settings).flatMap(([name, value]) =>
      [/[@<;"(]/.test(value) ? "--form-string" : "-F", `${name}=${value}`]);
    const data = isFirst ? ["--form-string", `input=${record.name}`] : ["-F", "data=@-"];
    return [curl, ...[`${location.origin}/v1/${operation}`, ...data, ...fields].map(quoted)].join(" ");
  });
}

/**
 * It starts from the user's files.
 * @param {ScanRecord} record
 * @param {Step[]} steps
 * @param {string} fileName
 */
export function commandLine({ origin, inputs = [] }, steps, fileName) {
  return pipeline(origin ? [origin, ...steps] : steps, fileName, ({ operation, settings }, isFirst) => {
    const flags = Object.entries(settings).flatMap(([name, value]) => [`--${name.replace(/_/g, "-")}`, value]);
    return ["radond", operation, ...isFirst ? inputs : ["-"], ...flags].map(quoted).join(" ");
  });
}

/**
 * It starts from the user's files too.
 * @param {ScanRecord} record
 * @param {Step[]} steps
 * @param {string} fileName
 */
export function pythonLines({ inputs = [] }, steps, fileName) {
  /** @type {Record<string, string[]>} */
  const files = { data: [] };
  inputs.forEach((word, i) => {
    const role = /^--/.test(inputs[i - 1]) ? inputs[i - 1].slice(2) : "data";
    if (!word.startsWith("--")) files[role] = [...files[role] || [], word];
  });
  const { data, ...others } = Object.fromEntries(Object.entries(files).map(([role, paths]) =>
    [role, paths.length > 1 ? paths : paths[0]]));
  const calls = steps.map(({ operation, settings }, i) => {
    const given = { ...i === 0 && others, ...settings, ...i === steps.length - 1 && { output: fileName } };
    const words = Object.entries(given).map(([name, value]) =>
      (name === "lambda" ? `**{"lambda": ${JSON.stringify(value)}}` : `${name}=${JSON.stringify(value)}`));
    return `result = radond.${operation}(${[i === 0 ? JSON.stringify(data) : "result", ...words].join(", ")})`;
  });
  return ["import radond", ...calls].join("\n");
}
