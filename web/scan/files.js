// The files that a user drops or chooses, each with its path from the folder that holds the choice.

/** @typedef {{path: string, file: File}} Chosen */

/** @param {FileSystemEntry} entry @returns {Promise<Chosen[]>} */
async function filesUnder(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) =>
      /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject));
    return [{ path: entry.fullPath.slice(1), file }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  /** @type {FileSystemEntry[]} */
  const children = [];
  // A reader gives a folder in batches.
  for (let count = -1; count < children.length;) {
    count = children.length;
    children.push(...await new Promise((resolve, reject) => reader.readEntries(resolve, reject)));
  }
  return (await Promise.all(children.map(filesUnder))).flat();
}

/**
 * Leaves out what operating systems hide in folders.
 * @param {Chosen[]} files
 */
function visible(files) {
  return files.filter(({ path }) => !/\/(\.|__MACOSX\/|(Thumbs\.db|desktop\.ini)$)/i.test(path));
}

/** @param {FileList | null} list */
export function chosenFiles(list) {
  return visible([...list || []].map((file) => ({ path: file.webkitRelativePath || file.name, file })));
}

/** @param {DataTransfer} transfer */
export async function droppedFiles(transfer) {
  const entries = [...transfer.items].flatMap((item) => item.webkitGetAsEntry() || []);
  if (entries.every(({ isFile }) => isFile)) return chosenFiles(transfer.files);
  return visible((await Promise.all(entries.map(filesUnder))).flat());
}

/**
 * The files and folders as they were chosen.
 * @param {Chosen[]} files
 */
export function topNames(files) {
  return [...new Set(files.map(({ path }) => path.split("/")[0]))];
}
