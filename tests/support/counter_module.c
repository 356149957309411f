/* A module with one command and one parameter: COUNTER.ADD KEY adds counter.step to a key. */
static int (*create_command)(void *, const char *, void *, const char *, int, int, int);
static void (*set_attributes)(void *, const char *, int, int);
static void *(*call)(void *, const char *, const char *, ...);
static int (*reply_with)(void *, void *), (*replicate_verbatim)(void *);
static void (*manage_memory)(void *);
static int (*add_parameter)(void *, const char *, long long, unsigned, long long, long long, void *, void *, void *, void *);
static int (*load_parameters)(void *);
static long long step;

static long long get_step(const char *name, void *data) { return step; }
static int set_step(const char *name, long long value, void *data, void *error) { return step = value, 0; }

static int add(void *context, void **words, int count) {
    manage_memory(context);
    replicate_verbatim(context);
    return reply_with(context, call(context, "INCRBY", "sl", words[count - 1], step));
}

int RedisModule_OnLoad(void *context, void **arguments, int count) {
    int (*find)(const char *, void *) = *(void **)context;
    find("RedisModule_CreateCommand", &create_command);
    find("RedisModule_SetModuleAttribs", &set_attributes);
    find("RedisModule_Call", &call);
    find("RedisModule_ReplyWithCallReply", &reply_with);
    find("RedisModule_ReplicateVerbatim", &replicate_verbatim);
    find("RedisModule_AutoMemory", &manage_memory);
    find("RedisModule_RegisterNumericConfig", &add_parameter);
    find("RedisModule_LoadConfigs", &load_parameters);
    set_attributes(context, "counter", 1, 1);
    add_parameter(context, "step", 1, 0, 1, 100, get_step, set_step, 0, 0);
    load_parameters(context);
    return create_command(context, "counter.add", add, "write", 1, 1, 1);
}
