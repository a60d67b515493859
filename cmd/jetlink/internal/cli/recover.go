package cli

import (
	"github.com/spf13/cobra"

	"github.com/jetlink/jetlink/cmd/jetlink/internal/service"
)

func recoverCommand(a *app) *cobra.Command {
	var storage service.Storage
	cmd := &cobra.Command{
		Use:   "recover",
		Short: "Make a new admin key from the store itself",
		Long: `Make a new admin key without having one, by writing to the store itself.

For an embedded store, stop the service first; the key then replaces admin.key in --data.
With --nats the service can go on running. Other keys stay valid until they are revoked.`,
		Example: `  jetlink keys recover --data /var/lib/jetlink
  jetlink keys recover --nats nats://n1:4222`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := storage.Check(); err != nil {
				return usageError{err}
			}
			key, secret, err := service.RecoverAdmin(cmd.Context(), storage, a.quietLogger())
			if err != nil {
				return err
			}
			return a.print(struct {
				ID  string `json:"id"`
				Key string `json:"key"`
			}{key.ID, secret}, func() { a.printf("%s", secret) })
		},
	}
	cmd.Flags().StringVar(&storage.Data, "data", "./data", "the `FOLDER` of an embedded store")
	natsFlags(cmd, &storage.Remote)
	return cmd
}
