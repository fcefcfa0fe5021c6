/** Imported first. The page's policy forbids `eval`, with which zod would compile its schemas. */
import { config } from "zod";

config({ jitless: true });
