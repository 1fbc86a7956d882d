import { constants } from "./fs-operations.ts";
import os from "./os.ts";

export default { ...os.constants.errno, ...os.constants.signals, ...constants };
