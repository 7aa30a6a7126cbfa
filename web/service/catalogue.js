// What /v1/methods says that the service can do.

/** @typedef {import("./types.js").Settings} Settings */

export class Catalogue {
  /** @param {import("./types.js").Methods} document */
  constructor(document) {
    this.methods = document.methods;
    this.operations = document.operations;
    // The others are several files, which no one download holds.
    this.formats = document.formats.filter(({ name }) => !["zarr", "vgi"].includes(name));
    this.readsFiles = document.reads_files;
    this.writesFiles = document.writes_files;
  }

  /** @param {string} operation */
  parametersOf(operation) {
    return this.operations.filter(({ name }) => name === operation)[0].parameters;
  }

  /** @param {Settings} settings */
  methodOf(settings) {
    const wanted = settings.method || this.parametersOf("reconstruct").method.default;
    return this.methods.find(({ name }) => name === wanted) || this.methods[0];
  }

  /**
   * Those of the settings that the operation takes.
   * @param {string} operation
   * @param {Settings} settings
   */
  settingsFor(operation, settings) {
    const known = this.parametersOf(operation);
    return Object.fromEntries(Object.entries(settings).filter(([name]) => name in known));
  }
}
