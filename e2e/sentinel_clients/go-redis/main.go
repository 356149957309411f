// Writes through the Sentinel client of go-redis. writers.py describes the output.
package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/redis/go-redis/v9"
)

func main() {
	ctx := context.Background()
	primary := redis.NewFailoverClient(&redis.FailoverOptions{
		MasterName:       "mymaster",
		SentinelAddrs:    []string{os.Getenv("SENTINEL_HOST") + ":26379"},
		Password:         os.Getenv("PASSWORD"),
		SentinelPassword: os.Getenv("PASSWORD"),
	})
	for number := 0; ; number++ {
		key, pipeline := fmt.Sprint(os.Getenv("PREFIX"), number), primary.Pipeline()
		pipeline.Set(ctx, key, 1, 0)
		wait, exists := pipeline.Do(ctx, "wait", 1, 1000), pipeline.Exists(ctx, key)
		if _, err := pipeline.Exec(ctx); err != nil {
			fmt.Fprintln(os.Stderr, err)
		} else {
			replicas, _ := wait.Int()
			fmt.Println(number, replicas >= 1 && exists.Val() == 1)
		}
		time.Sleep(20 * time.Millisecond)
	}
}
