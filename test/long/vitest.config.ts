import { defineConfig } from "vitest/config";
import quick from "../../vitest.config.js";
import { longTests } from "./files.js";

export default defineConfig({ test: { ...quick.test, include: longTests, exclude: [] } });
