// What /v1/methods says that the service can do.

/** @typedef {import("./types.js").Settings} Settings */

export class Catalogue {
  /** @param {import("./types.js").Methods} document */
  constructor(document) {
    this.methods = document.methods;
    this.operations = document.operations;
    this.formats = document.formats;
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
