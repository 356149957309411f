// Writes through the cluster client of go-redis. writers.py describes the output.
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"time"

	"github.com/redis/go-redis/v9"
)

func isConfirmed(ctx context.Context, cluster *redis.ClusterClient, key string) (bool, error) {
	primary, err := cluster.MasterForKey(ctx, key)
	if err != nil {
		return false, err
	}
	pipeline := primary.Pipeline()
	pipeline.SetXX(ctx, key, 1, 0)
	wait, exists := pipeline.Do(ctx, "wait", 1, 1000), pipeline.Exists(ctx, key)
	_, err = pipeline.Exec(ctx)
	replicas, _ := wait.Int()
	return err == nil && replicas >= 1 && exists.Val() == 1, err
}

func main() {
	options := &redis.ClusterOptions{
		Addrs:    []string{os.Getenv("HOST") + ":" + os.Getenv("PORT")},
		Username: os.Getenv("USERNAME"),
		Password: os.Getenv("PASSWORD"),
		// With the defaults, a command waits 25 s for a pod that no longer exists, and the slot map can be 60 s old.
		DialTimeout:                time.Second,
		DialerRetries:              1,
		ClusterStateReloadInterval: 5 * time.Second,
	}
	if authority := os.Getenv("CA"); authority != "" {
		options.TLSConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		options.TLSConfig.RootCAs.AppendCertsFromPEM([]byte(authority))
	}
	ctx, cluster := context.Background(), redis.NewClusterClient(options)
	for number := 0; ; number++ {
		key := fmt.Sprint(os.Getenv("PREFIX"), number)
		if err := cluster.Set(ctx, key, 1, 0).Err(); err != nil {
			fmt.Fprintln(os.Stderr, "SET:", err)
		} else {
			confirmed, err := isConfirmed(ctx, cluster, key)
			if err != nil {
				fmt.Fprintln(os.Stderr, "WAIT:", err)
			}
			fmt.Println(number, confirmed)
		}
		time.Sleep(20 * time.Millisecond)
	}
}
