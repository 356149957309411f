/* The smallest module that shows a missing module's effect: COUNTER.ADD KEY increments a key, and is replicated as it is. */
static int (*create_command)(void *, const char *, void *, const char *, int, int, int);
static void (*set_attributes)(void *, const char *, int, int);
static void *(*call)(void *, const char *, const char *, ...);
static int (*reply_with)(void *, void *), (*replicate_verbatim)(void *);
static void (*manage_memory)(void *);

static int add(void *context, void **words, int count) {
    manage_memory(context);
    replicate_verbatim(context);
    return reply_with(context, call(context, "INCR", "s", words[count - 1]));
}

int RedisModule_OnLoad(void *context, void **arguments, int count) {
    int (*find)(const char *, void *) = *(void **)context;
    find("RedisModule_CreateCommand", &create_command);
    find("RedisModule_SetModuleAttribs", &set_attributes);
    find("RedisModule_Call", &call);
    find("RedisModule_ReplyWithCallReply", &reply_with);
    find("RedisModule_ReplicateVerbatim", &replicate_verbatim);
    find("RedisModule_AutoMemory", &manage_memory);
    set_attributes(context, "counter", 1, 1);
    return create_command(context, "counter.add", add, "write", 1, 1, 1);
}
