export const defaultPort = 4747;
