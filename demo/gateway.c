/*
 * A gateway that meters packets for fifty thousand sessions, and has a layout problem.
 *
 * `struct session` grew feature by feature, each with its own settings and counters. Every packet
 * touches one member from each of five features, and so waits for five cache lines where one would
 * do. Built with -DREORDERED, the same members are in a better order; nothing else changes.
 *
 * Usage: gateway [SECONDS]
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define SESSIONS 50000
#define BATCH 100000
#define BURST_BYTES (1 << 20)

enum state {
	CLOSED,
	OPEN,
};

struct endpoint {
	uint8_t address[16];
	uint16_t port;
};

#ifndef REORDERED
struct session {
	uint64_t id;
	enum state state;
	struct endpoint client, server;
	char user[64];

	uint64_t opened_at;
	uint64_t last_seen;
	char host_name[104];

	uint64_t credit;
	char plan[56];

	uint64_t bytes;
	char account[96];

	uint32_t route;
	char zone[44];
};
#else
struct session {
	uint64_t last_seen;
	uint64_t credit;
	uint64_t bytes;
	enum state state;
	uint32_t route;

	uint64_t id;
	uint64_t opened_at;
	struct endpoint client, server;
	char user[64];
	char host_name[104];
	char plan[56];
	char account[96];
	char zone[44];
};
#endif

_Static_assert(sizeof(struct session) == 448, "both layouts take seven cache lines");

/* Returns the link to send the packet on, or 0 to drop it. */
__attribute__((noinline)) static uint32_t forward(struct session *session, uint32_t length,
						  uint64_t now)
{
	if (session->state != OPEN)
		return 0;

	uint64_t credit = session->credit + (now - session->last_seen);

	if (credit > BURST_BYTES)
		credit = BURST_BYTES;
	if (credit < length)
		return 0;
	session->credit = credit - length;
	session->last_seen = now;
	session->bytes += length;
	return session->route;
}

static struct session *open_sessions(void)
{
	struct session *sessions = aligned_alloc(64, SESSIONS * sizeof(*sessions));

	for (uint32_t i = 0; sessions && i < SESSIONS; i++)
		sessions[i] = (struct session){
			.id = i,
			.state = OPEN,
			.credit = BURST_BYTES,
			.route = 1 + i % 4,
		};
	return sessions;
}

static double cpu_seconds(void)
{
	return (double)clock() / CLOCKS_PER_SEC;
}

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : 3;
	struct session *sessions = open_sessions();
	uint64_t random = 1, packets = 0, forwarded = 0;
	double start = cpu_seconds();

	if (!sessions) {
		perror("gateway");
		return 1;
	}
	do {
		for (int i = 0; i < BATCH; i++) {
			random = random * 0x5851f42d4c957f2dull + 1;

			struct session *session = &sessions[(random >> 32) * SESSIONS >> 32];

			forwarded += forward(session, 64 + (random >> 20 & 1023), ++packets) != 0;
		}
	} while (cpu_seconds() - start < seconds);
	printf("gateway: forwarded %.1f million packets a second\n",
	       (double)forwarded / (cpu_seconds() - start) / 1e6);
	free(sessions);
	return 0;
}
