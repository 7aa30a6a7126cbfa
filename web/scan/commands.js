// Lines for a POSIX shell that reproduce a result.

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
    const data = isFirst ? `input=${record.name}` : "data=@-";
    return [curl, ...[`${location.origin}/v1/${operation}`, "-F", data, ...fields].map(quoted)].join(" ");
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
